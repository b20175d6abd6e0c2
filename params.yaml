# The experiments that `dvc repro` builds, each under its model.
selected:
  lrfnet: [demo_lrfnet]
  glpnet: [demo_glpnet]
  vitfuse: [demo_vitfuse]

# An experiment is a data set, a model, a recipe (quick or tuned; for the papers' models also
# paper) and overrides.
# `rgbx settings EXPERIMENT` prints every setting with its value.
experiments:
  demo_lrfnet:  # The demos are small networks on generated scenes. They download nothing.
    data: {dataset: mfnet, scenes: 96}
    model: lrfnet
    recipe: quick
    network: {backbone: test_resnet, pretrained: false, width: 32}
    train:  # too short for the recipe's random changes
      epochs: 8
      batch_size: 8
      learning_rate: 0.005
      backbone_rate_factor: 1
      zoom: [0.85, 1.25]
      patch: null
      jitter: 0
      sensor_drop: 0
    loss: {ohem: true}
  demo_glpnet:
    data: {dataset: nyuv2, scenes: 96}
    model: glpnet
    recipe: quick
    network: {backbone: test_resnet, pretrained: false, width: 32}
    train:
      epochs: 8
      batch_size: 8
      learning_rate: 0.005
      backbone_rate_factor: 1
      fusion_rate_factor: 1
      sensor_drop: 0
  demo_vitfuse:
    data: {dataset: mfnet, scenes: 96}
    model: vitfuse
    recipe: quick
    network: {backbone: test_vit, pretrained: false, width: 32}
    train: {epochs: 8, learning_rate: 0.01, cached_views: 192}

  # The papers' experiments. Put the download at `path`, and add the name to `selected`.
  paper_mfnet:
    data: {dataset: mfnet, path: data/mfnet}
    model: lrfnet
    recipe: paper
  paper_pst900:
    data: {dataset: pst900, path: data/pst900}
    model: lrfnet
    recipe: paper
  paper_nyuv2:
    data: {dataset: nyuv2, path: data/nyuv2}
    model: glpnet
    recipe: paper
  paper_sunrgbd:
    data: {dataset: sunrgbd, path: data/sunrgbd}
    model: glpnet
    recipe: paper

# `rgbx sweep NAME` searches a space on validation. A setting takes a list of choices or a range.
sweeps:
  lrfnet_guidance:
    experiment: demo_lrfnet
    trials: 8
    space:
      loss:
        eta: {low: 0.01, high: 3, log: true}
        ohem: [false, true]
  glpnet_contexts:
    experiment: demo_glpnet
    trials: 8
    space:
      network:
        contexts: [5, 10, 15, 20, 25]
      train:
        learning_rate: {low: 0.0002, high: 0.01, log: true}
  vitfuse_decoder:
    experiment: demo_vitfuse
    trials: 8
    space:
      network:
        fusion: [lcfm, sum]
        width: [96, 192]
      train:
        learning_rate: {low: 0.001, high: 0.01, log: true}

promotion:  # the gates of `rgbx promote`, in points of IoU on validation
  miou_margin: 0  # how far mIoU may fall below the champion's
  class_margin: 5  # how far any one class may fall
  latency_ms: null  # the budget for one frame

cluster:
  address: null  # HOST:PORT of a Ray cluster; null: this machine
  storage: null  # for a cluster: a folder that all nodes mount, or s3://BUCKET/PREFIX

mlflow:
  tracking_uri: null  # null: mlflow.db in this folder
  experiment: rgbx
