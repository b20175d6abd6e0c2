# Recipe -> model -> sections. `datasets` holds what differs on one data set.
paper:
  lrfnet:
    data: {val_fraction: 0}
    train:
      epochs: 300
      batch_size: 3
      optimizer: ranger
      learning_rate: 7e-5
      weight_decay: 5e-4
      schedule: cosine
      zoom: [0.5, 2]
      keep: last
    loss: {class_weights: true, ohem: true, eta: 0.1}
    datasets:
      # The official list names each frame and its mirror image.
      mfnet: {train: {passes_per_epoch: 2}}
  glpnet:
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
  lrfnet:
    train: &quick_lrfnet
      <<: &quick
        batch_size: 8
        weight_decay: 0.02
        warmup: 0.08
        prior_bias: true
        sensor_drop: 0.15
        validations: 4
        compile: false  # it would take longer than the training
      samples: 24000
      learning_rate: 1e-3
      backbone_rate_factor: 0.15
      short_side: 360
      patch: 0.53
      zoom: [0.45, 3]
      log_zoom: true
      rare_share: 0.8
      jitter: 1
    pretrain: {samples: 800, validations: 1}
    loss: &loss {class_weights: true, class_weight_power: 0.5}
    evaluate: &quick_evaluate {robustness_frames: 100}
  glpnet:
    network: {backbone: resnet18.tv_in1k, width: 128, output_stride: 32, multi_grid: [1]}
    train: &quick_glpnet
      <<: *quick
      samples: 10000
      learning_rate: 3e-3
      backbone_rate_factor: 0.08
      short_side: 160
      zoom: [0.85, 1.25]
    loss: *loss
    evaluate: *quick_evaluate

tuned:
  lrfnet:
    train:
      <<: [&tuned {short_side: 480, warmup: 0.03, validations: 20, compile: true}, *quick_lrfnet]
      samples: 160000
      zoom: [0.4, 2.5]
    pretrain: {samples: 30000}
    loss: *loss
  glpnet:
    network: {backbone: resnet50.a1_in1k}
    train:
      <<: [*tuned, *quick_glpnet]
      samples: 60000
      learning_rate: 1e-3
      backbone_rate_factor: 0.1
      zoom: [0.75, 1.5]
    loss: *loss
