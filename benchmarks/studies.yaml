# For benchmarks.recipe. Each row is laid over its study's base.
mfnet:
  base:
    data: {dataset: mfnet}
    model: lrfnet
    recipe: quick
    network: {slim: true}
    train: {samples: 1920, sensor_drop: 0}
    evaluate: {robustness_frames: 0}
  rows:
    Reference: {evaluate: &faults {robustness_frames: 50}}
    With sensor dropping: {train: {sensor_drop: 0.15}, evaluate: *faults}
    Without jitter: {train: {jitter: 0}}
    Without rare-class crops: {train: {rare_share: 0}}
    Full class weights: {loss: {class_weight_power: 1}}
    Without the prior: {train: {prior_bias: false}}
    The paper's network: {network: {slim: false}}
nyuv2:
  base:
    data: {dataset: nyuv2}
    model: glpnet
    recipe: quick
    train: {samples: 1424, short_side: 120, sensor_drop: 0}
    evaluate: {robustness_frames: 0}
  rows:
    Reference: {evaluate: *faults}
    With sensor dropping: {train: {sensor_drop: 0.15}, evaluate: *faults}
    With jitter and rare-class crops: {train: {jitter: 1, rare_share: 0.5}}
nyuv2-lrfnet:
  base:
    data: {dataset: nyuv2}
    model: lrfnet
    recipe: quick
    network: {slim: true}
    train: {samples: 1424, sensor_drop: 0}
    evaluate: {robustness_frames: 0}
  rows:
    Reference: {}
    The paper's network: {network: {slim: false}}
