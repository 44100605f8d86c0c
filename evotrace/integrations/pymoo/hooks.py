"""Where pymoo is patched. Only its own classes are: the user's may be pickled by value."""

from collections.abc import Callable

from evotrace.integrations.core import Adapter, Patch, Watch
from evotrace.integrations.pymoo import _algorithms, _births, _operators, _steps

_Watchers = dict[str, Callable[..., Watch]]

_WATCHERS: dict[str, _Watchers] = {
    "core.algorithm": {
        "Algorithm.setup": _steps.setup,
        "Algorithm.infill": _steps.infill,
        "Algorithm.advance": _steps.advance,
        "Algorithm._post_advance": _steps.generation,
        "Algorithm.has_next": _steps.has_next,
        "Algorithm.next": _steps.step,
        "Algorithm.run": _steps.run,
    },
    "core.evaluator": {"Evaluator.eval": _steps.evaluation},
    "core.problem": {
        "Problem.evaluate": _steps.direct_evaluation,
        "Problem._format_dict": _algorithms.clue("output"),
        "ElementwiseEvaluationFunction.__call__": _steps.element,
    },
    "core.individual": {"Individual.copy": _steps.copy},
    "core.operator": {"Operator.__call__": _operators.custom_operator},
    "core.crossover": {"Crossover.do": _operators.crossover, "get": _operators.crossover_frame},
    "core.mutation": {"Mutation.do": _operators.alteration},
    "core.repair": {"Repair.do": _operators.alteration},
    "core.sampling": {"Sampling.do": _operators.sampling},
    "core.selection": {"Selection.do": _operators.selection},
    "core.mixed": {"MixedVariableMating._do": _algorithms.mixed_mating},
    "operators.crossover.dex": {
        "DEX.do": _operators.differential_crossover,
        "DEM.do": _operators.differential_crossover,
    },
    "algorithms.soo.nonconvex.de": {
        "Variant.do": _algorithms.differential_evolution,
        "fast_fill_random": _algorithms.clue("donors"),
    },
    "algorithms.soo.nonconvex.pso": {"PSO._infill": _algorithms.particle_swarm},
    "algorithms.soo.nonconvex.pso_ep": {"Swarm.do": _algorithms.neighbourhood_swarm},
    "algorithms.soo.nonconvex.es": {"ES._infill": _algorithms.evolution_strategy},
    "algorithms.soo.nonconvex.isres": {"ISRES._infill": _algorithms.evolution_strategy},
    "algorithms.soo.nonconvex.nrbo": {
        "NRBO._infill": _algorithms.newton_raphson,
        "Search_Rule": _algorithms.newton_raphson_rule,
    },
    "algorithms.soo.nonconvex.cmaes": {
        "CMAES._infill": _algorithms.distribution,
        "SimpleCMAES._infill": _algorithms.distribution,
    },
    "algorithms.moo.nsde": {"VariantDE._do": _algorithms.multi_objective_de},
    "algorithms.moo.cmopso": {
        "CMOPSO._infill": _algorithms.competitive_swarm,
        "angle_between": _algorithms.clue("angles"),
    },
    "algorithms.moo.mopso_cd": {
        "MOPSO_CD._infill": _algorithms.crowding_swarm,
        "MOPSO_CD._select_diverse_leaders": _algorithms.clue("leaders"),
    },
    "algorithms.moo.dnsga2": {"DNSGA2._advance": _algorithms.change_detection},
    "algorithms.moo.kgb": {"KGB._advance": _algorithms.change_detection},
}
_CONDITIONS = {
    "Problem.evaluate": _steps.is_called_by_its_algorithm,
    "Operator.__call__": _operators.overrides_do,
    "Repair.do": _operators.may_repair,
    "Selection.do": _births.is_heard,
    "Problem._format_dict": _births.is_heard,
}


ADAPTER = Adapter(
    "pymoo",
    "0.6.2",
    {
        f"pymoo.{module}:{path}": Patch(watcher, when=_CONDITIONS.get(path), overrides=False)
        for module, watchers in _WATCHERS.items()
        for path, watcher in watchers.items()
    },
)
