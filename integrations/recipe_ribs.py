"""Record MAP-Elites in pyribs: where can an arm reach, and how evenly can it bend to get there?

Then: evotrace analyze ribs.zarr
"""

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import GaussianEmitter, IsoLineEmitter
from ribs.schedulers import Scheduler

import evotrace

JOINTS = 8
archive = GridArchive(
    solution_dim=JOINTS, dims=(40, 40), ranges=[(-1, 1)] * 2, qd_score_offset=-np.pi, seed=1
)
start = {"x0": np.zeros(JOINTS), "bounds": [(-np.pi, np.pi)] * JOINTS, "batch_size": 32}
emitters = [
    GaussianEmitter(archive, sigma=0.1, seed=2, **start),
    IsoLineEmitter(archive, seed=3, **start),
]
scheduler = Scheduler(archive, emitters)

with evotrace.trace("ribs.zarr", measures=["hand x", "hand y"]):
    for _ in range(200):
        joints = scheduler.ask()
        angles = joints.cumsum(axis=1)
        hands = np.column_stack([np.cos(angles).mean(axis=1), np.sin(angles).mean(axis=1)])
        scheduler.tell(-joints.std(axis=1), hands)

print(evotrace.open_run("ribs.zarr").archive.summary())
