"""What rollhouse talks to in these tests. Everything listens on 127.0.0.1 and nowhere else."""
