# In: the config. Out: the plan, from which each rule takes its jobs.
#
# A rule's first input is its job file, which changes whenever the job is due. Its first output is
# the job's record, which stands for its artifacts in the store. Outputs in the results folder are
# marked `update`: Snakemake would otherwise delete them before the job, even if a user edited one.

import os
import sys

WORKFLOW = os.path.dirname(str(workflow.current_basedir))
if os.path.isdir(os.path.join(WORKFLOW, "toksmith")):  # A clone runs its own code.
    sys.path.insert(0, WORKFLOW)

from toksmith.driver.snakefile import open_run

DEMO = os.path.join(WORKFLOW, os.pardir, "config", "config.yaml")
ENVIRONMENT = os.path.join(WORKFLOW, os.pardir, "envs", "toksmith.yaml")

toksmith_run = open_run(workflow, config, DEMO)
result = toksmith_run.result
