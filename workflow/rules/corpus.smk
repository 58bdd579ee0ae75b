# In: the corpus files, whose stamps are in the job files.
# Out: datasets/ and heldout/ in the results.

discover_jobs = toksmith_run.jobs("discover")
sample_jobs = toksmith_run.jobs("sample")
shard_jobs = toksmith_run.jobs("shard")
dataset_jobs = toksmith_run.jobs("dataset")
holdout_jobs = toksmith_run.jobs("holdout")
parallel_jobs = toksmith_run.jobs("parallel")


rule discover:
    """Digest a batch of files and list their documents."""
    input:
        job=discover_jobs.job_file,
    output:
        record=discover_jobs.record,
    log:
        discover_jobs.log,
    conda:
        ENVIRONMENT
    threads: discover_jobs.threads
    resources:
        mem_mb=discover_jobs.mem_mb,
        runtime=discover_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule sample:
    """Choose the documents of one dataset."""
    input:
        job=sample_jobs.job_file,
        inventories=sample_jobs.needs(rules.discover),
    output:
        record=sample_jobs.record,
    log:
        sample_jobs.log,
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    threads: sample_jobs.threads
    resources:
        mem_mb=sample_jobs.mem_mb,
        runtime=sample_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule shard:
    """Write the chosen documents of one batch to Arrow."""
    input:
        job=shard_jobs.job_file,
        inventory=shard_jobs.needs(rules.discover),
        choices=shard_jobs.needs(rules.sample),
    output:
        record=shard_jobs.record,
    log:
        shard_jobs.log,
    priority: 1
    conda:
        ENVIRONMENT
    threads: shard_jobs.threads
    resources:
        mem_mb=shard_jobs.mem_mb,
        runtime=shard_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule dataset:
    """Put a dataset's shards into the results."""
    input:
        job=dataset_jobs.job_file,
        shards=dataset_jobs.needs(rules.shard),
    output:
        record=dataset_jobs.record,
        manifest=update(result("datasets/{name}/manifest.json")),
    log:
        dataset_jobs.log,
    wildcard_constraints:
        name=dataset_jobs.names,
    localrule: True
    conda:
        ENVIRONMENT
    threads: dataset_jobs.threads
    resources:
        mem_mb=dataset_jobs.mem_mb,
        runtime=dataset_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule holdout:
    """Gather the held-out text of each corpus."""
    input:
        job=holdout_jobs.job_file,
        inventories=holdout_jobs.needs(rules.discover),
    output:
        record=holdout_jobs.record,
        manifest=update(result("heldout/manifest.json")),
    log:
        holdout_jobs.log,
    localrule: True
    conda:
        ENVIRONMENT
    threads: holdout_jobs.threads
    resources:
        mem_mb=holdout_jobs.mem_mb,
        runtime=holdout_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule parallel:
    """Read a parallel set and check that it lines up."""
    input:
        job=parallel_jobs.job_file,
    output:
        record=parallel_jobs.record,
    log:
        parallel_jobs.log,
    localrule: True
    conda:
        ENVIRONMENT
    threads: parallel_jobs.threads
    resources:
        mem_mb=parallel_jobs.mem_mb,
        runtime=parallel_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"
