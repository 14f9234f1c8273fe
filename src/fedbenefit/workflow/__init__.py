"""What the Snakemake rules and scripts share. Nothing here imports Snakemake."""
