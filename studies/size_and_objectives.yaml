# When joining pays, and what conflicting objectives cost, on the authors' rows. See docs/sweeps.md.
name: size_and_objectives
source: release
datasets: [income]
methods: [local, local_fair, fedavg, puffle]
seeds: [0]
sample:
  clients: 10
sweep:
  over:
    sample.rows: [30, 100, 300, 1000, 3000]
    sample.objectives.SEX: [1, 0.5, 0]
  repeats: 12
tuning:
  trials: 20
settings:
  # Both sides aim at a disparity of 0.05 on a client's own rows.
  local_fair:
    params: {bound: 0.05, bounds: disparity}
  # The paper's batches are larger than a small client, which would take too few steps.
  fedavg:
    params: &steps
      optimizer: adam
      learning_rate: {low: 0.01, high: 0.3}
      batch_size: {low: 32, high: 1024, log: true}
  puffle:
    disparity: mean_client
    params: *steps
