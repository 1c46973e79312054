"""What a training stage needs of the cluster: memory, GPUs and a tracker; and how it fails."""
