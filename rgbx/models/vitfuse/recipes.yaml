# Recipe -> sections. `x_kinds` holds what differs with the kind of second image.

quick:
  train: &train
    batch_size: 8
    learning_rate: 3e-3
    fusion_rate_factor: 0.1
    weight_decay: 0.05
    warmup: 0.06
    prior_bias: true
    jitter: 0.4
    validations: 4
    keep: last
    compile: false  # it would take longer than the training
  loss: &loss {class_weights: true, class_weight_power: 0.5}
  evaluate: &evaluate {robustness_frames: 20}
  export: &export {precisions: [float32]}  # INT8 leaves the ViT as it is
  x_kinds:
    thermal:
      network: &thermal {stride: 11}
      train: &outdoors {samples: 2400, short_side: 480, zoom: [0.8, 1.3], cached_views: 400}
    depth:
      network: &depth {blend: 0, x_branch: geometry, fusion: sum}
      train: &indoors {samples: 8000, short_side: 336, zoom: [1, 1.6], cached_views: 700}
    hha: {network: &hha {blend: 0}, train: *indoors}

tuned:
  network: {backbone: vit_base_patch14_reg4_dinov2.lvd142m}
  train: *train
  loss: *loss
  evaluate: *evaluate
  export: *export
  x_kinds:
    thermal:
      network: *thermal
      train: {<<: *outdoors, samples: 4800, cached_views: 600}
    depth:
      network: *depth
      train: &indoors_tuned {<<: *indoors, samples: 16000, short_side: 392, cached_views: 1400}
    hha: {network: *hha, train: *indoors_tuned}
