"""ROS 1 and ROS 2 bags to paired image files, with no ROS installed."""
