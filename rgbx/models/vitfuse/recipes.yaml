# Recipe -> sections. `x_kinds` holds what differs with one kind of second image.

quick:
  train: &quick
    samples: 2400
    batch_size: 8
    learning_rate: 3e-3
    fusion_rate_factor: 0.1
    weight_decay: 0.05
    warmup: 0.06
    prior_bias: true
    short_side: 476
    zoom: [1, 1.6]
    jitter: 0.4
    cached_views: 400
    validations: 4
    keep: last
    compile: false  # it would take longer than the training
  loss: &loss {class_weights: true, class_weight_power: 0.5}
  evaluate: &evaluate {robustness_frames: 20}
  x_kinds:
    depth:
      network: &depth {blend: 0, x_branch: geometry, fusion: sum}
      train: &indoors {samples: 8000, short_side: 336, cached_views: 700}
    hha: {network: &hha {blend: 0}, train: *indoors}

tuned:
  network: {backbone: vit_base_patch14_dinov2.lvd142m}
  train: {<<: *quick, samples: 6400, cached_views: 600}
  loss: *loss
  evaluate: *evaluate
  x_kinds:
    depth:
      network: *depth
      train: &indoors_tuned {samples: 16000, short_side: 392, cached_views: 1400}
    hha: {network: *hha, train: *indoors_tuned}
