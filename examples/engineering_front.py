"""Which I-beams are both light and stiff? pymoo finds the trade-off, and the trace explains it.

Needs pymoo. Afterwards: evotrace analyze beam.zarr
"""

from pymoo.core.mixed import MixedVariableGA
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.variable import Choice, Real
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding
from pymoo.optimize import minimize

import evotrace

LENGTH, LOAD = 2000, 20_000  # mm and N: the load is at the middle, and both ends are supported
MATERIALS = {  # stiffness in MPa, density in g/cm³, strength in MPa
    "steel": (210e3, 7.85, 350),
    "aluminium": (70e3, 2.7, 200),
    "magnesium": (45e3, 1.8, 110),
}
VARIABLES = {
    "height": Real(bounds=(50, 300)),
    "width": Real(bounds=(20, 150)),
    "flange": Real(bounds=(2, 20)),
    "web": Real(bounds=(2, 12)),
    "material": Choice(options=list(MATERIALS)),
    "paint": Real(bounds=(0, 1)),  # does nothing: will the analysis notice?
}


class Beam(ElementwiseProblem):
    def _evaluate(self, x, out):
        height, width, flange, web = x["height"], x["width"], x["flange"], x["web"]
        stiffness, density, strength = MATERIALS[x["material"]]
        inner = height - 2 * flange
        inertia = (width * height**3 - (width - web) * inner**3) / 12
        mass = (2 * width * flange + inner * web) * LENGTH * density / 1e6
        deflection = LOAD * LENGTH**3 / (48 * stiffness * inertia)
        stress = LOAD * LENGTH / 4 * height / 2 / inertia
        out["F"] = [mass, deflection]
        out["G"] = [stress / strength - 1, inner / web / 60 - 1, width / flange / 30 - 1]


with evotrace.trace(
    "beam.zarr",
    objectives=["mass", "deflection"],
    constraints=["stress", "web buckling", "flange buckling"],
):
    algorithm = MixedVariableGA(pop_size=60, survival=RankAndCrowding())
    minimize(Beam(vars=VARIABLES, n_obj=2, n_ieq_constr=3), algorithm, ("n_gen", 50), seed=1)

analysis = evotrace.analyze("beam.zarr")
stiff_enough = analysis.solutions.query("deflection <= 0.5")
print("The lightest beams that bend by at most 0.5 mm:")
print(stiff_enough.nsmallest(3, "mass")[["mass", "deflection", *VARIABLES]].round(2).to_string())
print("\nHow much each variable matters:")
print(analysis.importance.round(2))
