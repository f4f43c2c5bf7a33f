# Needs snakemake-executor-plugin-slurm. Add slurm_partition and slurm_account below if your site asks for them.
executor: slurm
jobs: 100
latency-wait: 30
# squeue answers on clusters that keep no accounts.
slurm-status-command: squeue
default-resources:
  runtime: 10
