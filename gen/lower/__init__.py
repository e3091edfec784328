"""From rounds and programs to whole functions of the limb level."""
