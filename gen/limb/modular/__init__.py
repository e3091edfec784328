"""A field's operations on partly reduced numbers, whether they fold or are in Montgomery form."""
