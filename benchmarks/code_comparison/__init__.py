"""Flash, RAM and speed of the same scikit-learn models through id3gen and other generators."""
