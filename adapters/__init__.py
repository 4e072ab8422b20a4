"""The code that is judged: one package per backend, and portable algorithms for what a framework lacks."""
