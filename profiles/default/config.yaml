# Snakemake applies this profile by itself.
rerun-incomplete: true
# Data and settings reach the jobs as params, so a user's own profile must not switch those off.
rerun-triggers: [code, input, mtime, params, software-env]
scheduler: greedy
quiet: [host]
# The Snakefile takes a lock that ends with the process. Snakemake's own would outlive a kill.
nolock: true
