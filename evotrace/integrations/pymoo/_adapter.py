"""Where pymoo is watched."""

from collections.abc import Callable

from evotrace.integrations.core import Adapter, Patch, Watch
from evotrace.integrations.pymoo import _algorithms, _batch, _evaluations, _operators, _steps
from evotrace.integrations.pymoo._evaluations import is_outside_objectives
from evotrace.integrations.pymoo._operators import is_no_placeholder


def _breeding(watcher: Callable[..., Watch], what: str) -> Patch:
    """A subclass that overrides the method breeds in its own way, unless it calls this one."""
    return Patch(watcher, overrides=False, gives=f"the parents in {what}")


_CORE = {
    "algorithm:Algorithm.setup": Patch(_steps.setup),
    "algorithm:Algorithm.run": Patch(_steps.run),
    "algorithm:Algorithm.has_next": Patch(wrap=_steps.note_stop),
    "algorithm:Algorithm.next": Patch(_steps.step, overrides=False),
    "algorithm:Algorithm.infill": Patch(_steps.infill, when=_steps.is_between_steps),
    "algorithm:Algorithm.advance": Patch(_steps.advance, when=_steps.is_between_steps),
    "algorithm:Algorithm._post_advance": Patch(_steps.generation, overrides=False),
    "evaluator:Evaluator.eval": Patch(
        _evaluations.evaluation, when=is_outside_objectives, overrides=False
    ),
    "problem:Problem.do": Patch(_evaluations.call, when=is_outside_objectives),
    "problem:Problem._evaluate_vectorized": Patch(wrap=_batch.time_batch),
    "problem:Problem._evaluate_elementwise": Patch(wrap=_batch.time_batch),
    "problem:ElementwiseEvaluationFunction.__call__": Patch(wrap=_batch.time_element),
    "crossover:Crossover.do": Patch(_operators.crossover, when=is_no_placeholder),
    "crossover:get": Patch(wrap=_operators.note_frame),
    "mutation:Mutation.do": Patch(_operators.mutation, when=is_no_placeholder),
    "repair:Repair.do": Patch(_operators.repair, when=is_no_placeholder),
    "sampling:Sampling.do": Patch(_operators.sampling),
    "selection:Selection.do": Patch(wrap=_operators.note_matings),
    "infill:InfillCriterion.do": Patch(wrap=_operators.count_missing),
    "mixed:MixedVariableMating._do": _breeding(_algorithms.mixed_mating, "mixed variables"),
}
_ALGORITHMS = {
    "soo.nonconvex.de:Variant.do": _breeding(_algorithms.differential_evolution, "DE"),
    "soo.nonconvex.de:fast_fill_random": _breeding(_algorithms.noting("donors"), "DE"),
    "soo.nonconvex.pso:PSO._infill": _breeding(_algorithms.particle_swarm, "PSO"),
    "soo.nonconvex.pso_ep:Swarm.do": _breeding(_algorithms.neighbourhood_swarm, "EPPSO"),
    "soo.nonconvex.es:ES._infill": _breeding(_algorithms.evolution_strategy, "ES"),
    "soo.nonconvex.isres:ISRES._infill": _breeding(_algorithms.evolution_strategy, "ISRES"),
    "soo.nonconvex.nrbo:NRBO._infill": _breeding(_algorithms.newton_raphson, "NRBO"),
    "soo.nonconvex.nrbo:Search_Rule": _breeding(_algorithms.newton_raphson_rule, "NRBO"),
    "soo.nonconvex.cmaes:CMAES._infill": _breeding(_algorithms.distribution, "CMA-ES"),
    "soo.nonconvex.cmaes:SimpleCMAES._infill": _breeding(_algorithms.distribution, "CMA-ES"),
    "moo.nsde:VariantDE._do": _breeding(_algorithms.multi_objective_de, "NSDE and GDE3"),
    "moo.cmopso:CMOPSO._infill": _breeding(_algorithms.competitive_swarm, "CMOPSO"),
    "moo.cmopso:angle_between": _breeding(_algorithms.noting("angles"), "CMOPSO"),
    "moo.mopso_cd:MOPSO_CD._infill": _breeding(_algorithms.crowding_swarm, "MOPSO-CD"),
    "moo.mopso_cd:MOPSO_CD._select_diverse_leaders": _breeding(
        _algorithms.noting("leaders"), "MOPSO-CD"
    ),
}

ADAPTER = Adapter(
    "pymoo",
    "0.6.1 to 0.6.2",
    {f"pymoo.core.{place}": patch for place, patch in _CORE.items()}
    | {f"pymoo.algorithms.{place}": patch for place, patch in _ALGORITHMS.items()},
)
