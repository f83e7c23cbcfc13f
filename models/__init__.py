"""The pretrained models, installed as piscan.models."""
