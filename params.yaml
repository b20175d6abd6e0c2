# The experiments that `dvc repro` builds, each under its model.
selected:
  lrfnet: [demo_lrfnet]
  glpnet: [demo_glpnet]

# An experiment is a data set, a model, a recipe (paper, quick or tuned) and overrides.
# `rgbx settings EXPERIMENT` prints every setting with its value.
experiments:
  demo_lrfnet:  # The demos are small networks on generated scenes. They download nothing.
    data: {dataset: mfnet, scenes: 96}
    model: lrfnet
    recipe: quick
    network: {backbone: test_resnet, pretrained: false, width: 32}
    train: {epochs: 8, batch_size: 8, learning_rate: 0.005, backbone_rate_factor: 1}
    loss: {ohem: true}
  demo_glpnet:
    data: {dataset: nyuv2, scenes: 96}
    model: glpnet
    recipe: quick
    network: {backbone: test_resnet, pretrained: false, width: 32}
    train: {epochs: 8, batch_size: 8, learning_rate: 0.005, backbone_rate_factor: 1}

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

mlflow:
  tracking_uri: null  # null: mlflow.db in this folder
  experiment: rgbx
