"""The generator. `pipeline.py` names its passes in order."""
