# Recipe -> sections. `datasets` holds what differs on one data set.

paper:
  data: {val_fraction: 0}
  train:
    epochs: 500
    batch_size: 8
    optimizer: sgd
    learning_rate: 0.005
    weight_decay: 5e-4
    schedule: poly
    zoom: [0.5, 2.25]
    crop: [480, 640]
    keep: last
  evaluate: {scales: [0.5, 0.75, 1, 1.25, 1.5, 1.75], flip: true}
  datasets:
    sunrgbd: {train: {epochs: 200, learning_rate: 0.001}}

quick:
  network: {backbone: resnet18.tv_in1k, width: 128, output_stride: 32, multi_grid: [1]}
  train: &quick
    samples: 10000
    batch_size: 8
    learning_rate: 3e-3
    backbone_rate_factor: 0.08
    fusion_rate_factor: 0.03  # at AdamW's full rate, L-CFM soon samples outside the feature map
    weight_decay: 0.02
    warmup: 0.08
    prior_bias: true
    short_side: 160
    zoom: [0.85, 1.25]
    sensor_drop: 0.15
    validations: 4
    compile: false  # it would take longer than the training
  loss: &loss {class_weights: true, class_weight_power: 0.5}
  evaluate: {robustness_frames: 100}

tuned:
  network: {backbone: resnet50.a1_in1k}
  train:
    <<: *quick
    samples: 60000
    learning_rate: 1e-3
    backbone_rate_factor: 0.1
    warmup: 0.03
    short_side: 480
    zoom: [0.75, 1.5]
    validations: 20
    compile: true
  loss: *loss
