# Snakemake applies this profile by itself.
rerun-incomplete: true
scheduler: greedy
quiet: [host]
# The Snakefile takes a lock that ends with the process. Snakemake's own would outlive a kill.
nolock: true
