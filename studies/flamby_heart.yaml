# FLamby's Fed-Heart-Disease: four hospitals, with its rows and its split. See docs/benchmark.md.
name: flamby_heart
source: table
datasets: [data]
table:
  download: flamby_heart
  names: [age, sex, cp, trestbps, chol, fbs, restecg, thalach, exang, oldpeak, slope, ca, thal, num]
  label: num
  positive: [1, 2, 3, 4]
  columns:
    age: number
    cp: category
    trestbps: number
    chol: number # 0 means not measured, but FLamby takes it as a value
    fbs: number
    restecg: category
    thalach: number
    exang: number
    oldpeak: number
    slope: ignore
    ca: ignore
    thal: ignore
attributes:
  - {name: sex, groups: {female: [0], male: [1]}}
sensitive_inputs: true

methods: [local, local_fair, central, fedavg, fedprox, fedyogi, scaffold]
federations: [mixed]
tuning:
  trials: 20
settings:
  # The default batches are larger than any of the hospitals.
  fedavg: &small_batches
    params: {batch_size: {low: 4, high: 64, log: true}}
  fedprox: *small_batches
  fedyogi: *small_batches
  scaffold: *small_batches
