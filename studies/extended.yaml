# Past the paper, on the authors' rows: further methods, privacy, and two controls.
name: extended
source: release

methods:
  - local
  - local_fair
  - local_fair_matched
  - personal_fair_alone
  - personal_crossed_alone
  - fedavg
  - fedavg_half
  - fedsgd
  - puffle
  - puffle_matched
  - puffle_tunable
  - puffle_private
  - reweighing
  - global_reweighing
  - fairfed
  - fedminmax_matched
  - personal_fair
  - personal_crossed
federations: [mixed]

settings:
  fedavg_half:
    use: fedavg
    label: FedAvg, half the clients
    params: {fraction: 0.5}
  puffle:
    federations: [mixed, cluster, reported_2, reported_1, reported_0.5, random]
  puffle_private:
    trials: 20
    params: {epsilon: 1.0, delta: 1.0e-5, noise: seeded} # a repeatable simulation

  personal_fair: {encoding: onehot, trials: 20}
  personal_fair_alone: {encoding: onehot}
  # A richer model, which one client's rows are less likely to be enough for.
  personal_crossed: {use: personal_fair, label: Personal crossed, encoding: crossed, trials: 20}
  personal_crossed_alone: {use: personal_fair_alone, label: "Personal crossed, alone", encoding: crossed}

  # One target for all: a disparity of 0.05 on a client's own rows.
  local_fair_matched:
    use: local_fair
    label: Local fair, matched
    params: {bound: 0.05, bounds: disparity}
  puffle_matched: {use: puffle, label: "PUFFLE, matched", target: 0.05, disparity: mean_client}
  fedminmax_matched: {use: fedminmax, label: "FedMinMax, matched", target: 0.05, disparity: mean_client}
