# snakemake --profile profiles/slurm, or toksmith run --profile slurm. Needs the `slurm` extra.
# Add your site's settings with --default-resources slurm_partition=... slurm_account=...
executor: slurm
jobs: 100
local-cores: 4
retries: 2  # Each retry doubles the job's memory and time.
latency-wait: 60
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 1
