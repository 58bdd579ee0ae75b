"""All that knows of Snakemake: what the rules call, its log, and how it is started."""
