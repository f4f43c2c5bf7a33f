# One selection for each sample. As it stands, it simulates two; give your own with
#   snakemake -s per_sample.smk --cores 8 --config samples='{liver: runs/liver/outs, lung: lung.h5ad}'

SAMPLES = config.get("samples", {"a": "simulated/a", "b": "simulated/b"})


wildcard_constraints:
    sample=r"[\w+][\w.+-]*",


rule all:
    input:
        expand("results/{sample}/selected.txt", sample=SAMPLES),


rule select:
    input:
        lambda wildcards: SAMPLES[wildcards.sample],
    output:
        multiext("results/{sample}/", "ranked.tsv", "selected.txt", "summary.json", "report.html"),
        "results/{sample}/{sample}_mqc.json",
    log:
        "logs/{sample}.log",
    params:
        options=config.get("options", ""),
    threads: 2
    resources:
        mem_mb=256,
    shell:
        "ddg select {input:q} {params.options} --sample-name {wildcards.sample} --threads {threads}"
        " -o results/{wildcards.sample} 2> {log}"


rule simulate:
    output:
        directory("simulated/{sample}"),
    params:
        seed=lambda wildcards: list(SAMPLES).index(wildcards.sample),
    shell:
        "ddg simulate --cells 500 --genes 2000 --seed {params.seed} --threads {threads} --quiet -o {output}"
