# In: the corpus files, a dataset's choice of whole documents, and a tokenizer.
# Out: encoded/ in the results.

encode_jobs = toksmith_run.jobs("encode")
index_jobs = toksmith_run.jobs("index")


rule encode:
    """Turn the chosen documents of one batch into ids."""
    input:
        job=encode_jobs.job_file,
        inventory=encode_jobs.needs(rules.discover),
        choices=encode_jobs.needs(rules.sample),
        trained=encode_jobs.needs(rules.export),
        reference=encode_jobs.needs(rules.fetch),
    output:
        record=encode_jobs.record,
    log:
        encode_jobs.log,
    conda:
        ENVIRONMENT
    threads: encode_jobs.threads
    resources:
        mem_mb=encode_jobs.mem_mb,
        runtime=encode_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule index:
    """Put the ids in order, and write them to the results as shards."""
    input:
        job=index_jobs.job_file,
        ids=index_jobs.needs(rules.encode),
        trained=index_jobs.needs(rules.export),
        reference=index_jobs.needs(rules.fetch),
    output:
        record=index_jobs.record,
        manifest=update(result("encoded/{name}/manifest.json")),
    log:
        index_jobs.log,
    wildcard_constraints:
        name=index_jobs.names,
    conda:
        ENVIRONMENT
    threads: index_jobs.threads
    resources:
        mem_mb=index_jobs.mem_mb,
        runtime=index_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"
