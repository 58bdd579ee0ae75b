# Snakemake reads this for every run, after any site profile, so it holds only what suits all.
scheduler: greedy
rerun-incomplete: true
