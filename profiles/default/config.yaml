# Snakemake applies this profile by itself.
rerun-incomplete: true
scheduler: greedy
quiet: [host]
