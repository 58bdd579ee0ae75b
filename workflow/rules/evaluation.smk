# In: tokenizers and evaluation texts.
# Out: the metrics, the accounts and the report.

evaluate_jobs = toksmith_run.jobs("evaluate")
bound_jobs = toksmith_run.jobs("bound")
overlap_jobs = toksmith_run.jobs("overlap")
report_jobs = toksmith_run.jobs("report")
check_jobs = toksmith_run.jobs("check")


rule evaluate:
    """Measure one tokenizer."""
    input:
        job=evaluate_jobs.job_file,
        trained=evaluate_jobs.needs(rules.export),
        reference=evaluate_jobs.needs(rules.fetch),
        words=evaluate_jobs.needs(rules.train),
        texts=evaluate_jobs.needs(rules.holdout),
        parallel_texts=evaluate_jobs.needs(rules.parallel),
    output:
        record=evaluate_jobs.record,
    log:
        evaluate_jobs.log,
    conda:
        ENVIRONMENT
    threads: evaluate_jobs.threads
    resources:
        mem_mb=evaluate_jobs.mem_mb,
        runtime=evaluate_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule bound:
    """Prove how few tokens any vocabulary could give, for each size of one entry."""
    input:
        job=bound_jobs.job_file,
        words=bound_jobs.needs(rules.train),
        tokenizers=bound_jobs.needs(rules.export),
    output:
        record=bound_jobs.record,
    log:
        bound_jobs.log,
    conda:
        ENVIRONMENT
    threads: bound_jobs.threads
    resources:
        mem_mb=bound_jobs.mem_mb,
        runtime=bound_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule overlap:
    """Find the evaluation texts in one batch of training text."""
    input:
        job=overlap_jobs.job_file,
        texts=overlap_jobs.needs(rules.holdout),
        parallel_texts=overlap_jobs.needs(rules.parallel),
        inventory=overlap_jobs.needs(rules.discover),
        choices=overlap_jobs.needs(rules.sample),
        shards=overlap_jobs.needs(rules.shard),
    output:
        record=overlap_jobs.record,
    log:
        overlap_jobs.log,
    conda:
        ENVIRONMENT
    threads: overlap_jobs.threads
    resources:
        mem_mb=overlap_jobs.mem_mb,
        runtime=overlap_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule report:
    """Write the tables and the page."""
    input:
        job=report_jobs.job_file,
        measurements=report_jobs.needs(rules.evaluate),
        bounds=report_jobs.needs(rules.bound),
        overlaps=report_jobs.needs(rules.overlap),
        inventories=report_jobs.needs(rules.discover),
        choices=report_jobs.needs(rules.sample),
        shards=report_jobs.needs(rules.shard),
        held_out=report_jobs.needs(rules.holdout),
        commits=report_jobs.needs(rules.fetch),
    output:
        record=report_jobs.record,
        page=report(update(result("report.html")), category="Report"),
        metrics=report(update(result("metrics.csv")), category="Tables"),
        accounts=report(update(result("accounts.csv")), category="Tables"),
        summary=report(update(result("summary.csv")), category="Tables"),
        scripts=update(result("scripts.csv")),
        metrics_parquet=update(result("metrics.parquet")),
        corpora=update(result("corpora.csv")),
        skipped=update(result("skipped.csv")),
        weak_tokens=update(result("weak_tokens.csv")),
        config=update(result("config.yaml")),
    log:
        report_jobs.log,
    localrule: True
    conda:
        ENVIRONMENT
    threads: report_jobs.threads
    resources:
        mem_mb=report_jobs.mem_mb,
        runtime=report_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"


rule check:
    """Fail if a figure misses a requirement."""
    input:
        job=check_jobs.job_file,
        metrics=check_jobs.needs(rules.report),
    output:
        record=check_jobs.record,
    log:
        check_jobs.log,
    localrule: True
    conda:
        ENVIRONMENT
    threads: check_jobs.threads
    resources:
        mem_mb=check_jobs.mem_mb,
        runtime=check_jobs.runtime,
    params:
        python=toksmith_run.python,
    shell:
        "{params.python} {input.job:q} {output.record:q} {threads} >{log:q} 2>&1"
