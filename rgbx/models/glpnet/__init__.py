"""GLPNet: Chen et al., Global-Local Propagation Network for RGB-D Semantic Segmentation, 2021."""
