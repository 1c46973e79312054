"""What a training stage needs of the cluster: executors, cores, memory, GPUs and a tracker."""
