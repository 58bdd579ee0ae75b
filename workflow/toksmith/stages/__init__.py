"""The stages: one file for each rule of the workflow. A stage's file has these parts:

Job       what planning tells one job. Its `JobId` fields are the jobs that it needs.
Output    what the job tells later ones.
Request   all that decides one artifact, and so its key. A job may have many.
plan      adds the stage's jobs to the plan.
run       turns a Job into requests, and their artifacts into an Output.
build     fills one artifact's folder. It imports what it needs, so that a cache hit stays quick.
"""
