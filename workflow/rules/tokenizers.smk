# In: shards, and tokenizers from elsewhere.
# Out: tokenizers/ and models/ in the results.

fetch_jobs = toksmith_run.jobs("fetch")
count_jobs = toksmith_run.jobs("count")
combine_jobs = toksmith_run.jobs("combine")
train_jobs = toksmith_run.jobs("train")
export_jobs = toksmith_run.jobs("export")
model_jobs = toksmith_run.jobs("model")


rule fetch:
    """Bring in another tokenizer. It is local because compute nodes often have no network."""
    input:
        job=fetch_jobs.job_file,
    output:
        record=fetch_jobs.record,
    log:
        fetch_jobs.log,
    localrule: True
    conda:
        ENVIRONMENT
    threads: fetch_jobs.threads
    resources:
        mem_mb=fetch_jobs.mem_mb,
        runtime=fetch_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule count:
    """Count the words of one batch of shards."""
    input:
        job=count_jobs.job_file,
        shards=count_jobs.needs(rules.shard),
        base=count_jobs.needs(rules.fetch),
        trained_base=count_jobs.records("export"),
        dataset_size=count_jobs.needs(rules.sample),
    output:
        record=count_jobs.record,
    log:
        count_jobs.log,
    priority: 1
    conda:
        ENVIRONMENT
    threads: count_jobs.threads
    resources:
        mem_mb=count_jobs.mem_mb,
        runtime=count_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule combine:
    """Add up the counts of one range of words, by their hash."""
    input:
        job=combine_jobs.job_file,
        counts=combine_jobs.needs(rules.count),
    output:
        record=combine_jobs.record,
    log:
        combine_jobs.log,
    priority: 1
    conda:
        ENVIRONMENT
    threads: combine_jobs.threads
    resources:
        mem_mb=combine_jobs.mem_mb,
        runtime=combine_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule train:
    """Learn one vocabulary at all its sizes."""
    input:
        job=train_jobs.job_file,
        counts=train_jobs.needs(rules.count),
        words=train_jobs.needs(rules.combine),
        shards=train_jobs.needs(rules.shard),
        base=train_jobs.needs(rules.fetch),
        trained_base=train_jobs.records("export"),
        balancing_text=train_jobs.needs(rules.parallel),
    output:
        record=train_jobs.record,
    log:
        train_jobs.log,
    priority: 1
    conda:
        ENVIRONMENT
    threads: train_jobs.threads
    resources:
        mem_mb=train_jobs.mem_mb,
        runtime=train_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule export:
    """Write a tokenizer in each format, and check that all give the same ids."""
    input:
        job=export_jobs.job_file,
        vocabulary=export_jobs.needs(rules.train),
        check_text=export_jobs.needs(rules.holdout),
        base=export_jobs.needs(rules.fetch),
        trained_base=export_jobs.records("export"),
    output:
        record=export_jobs.record,
        tokenizer=update(result("tokenizers/{name}/tokenizer.json")),
        config=update(result("tokenizers/{name}/tokenizer_config.json")),
        manifest=update(result("tokenizers/{name}/manifest.json")),
    log:
        export_jobs.log,
    wildcard_constraints:
        name=export_jobs.names,
    localrule: True
    conda:
        ENVIRONMENT
    threads: export_jobs.threads
    resources:
        mem_mb=export_jobs.mem_mb,
        runtime=export_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule optional_file:
    """Offer a file that the export writes only for some tokenizers, such as tokenizer.tiktoken."""
    input:
        manifest=rules.export.output.manifest,
    output:
        file=update(result("tokenizers/{name}/{file}")),
    log:
        str(toksmith_run.workspace.run_folder / "{name}.{file}.log"),
    wildcard_constraints:
        name=export_jobs.names,
        file=toksmith_run.optional_files,
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "test -e {output.file:q}"


rule model:
    """Fit the base's weights to an adapted tokenizer. It is local because it may download them."""
    input:
        job=model_jobs.job_file,
        tokenizer=model_jobs.needs(rules.export),
        base=model_jobs.needs(rules.fetch),
    output:
        record=model_jobs.record,
        manifest=update(result("models/{name}/manifest.json")),
    log:
        model_jobs.log,
    wildcard_constraints:
        name=model_jobs.names,
    localrule: True
    conda:
        ENVIRONMENT
    threads: model_jobs.threads
    resources:
        mem_mb=model_jobs.mem_mb,
        runtime=model_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"
