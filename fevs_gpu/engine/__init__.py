"""Permutations in, tiles through reducers, merged results out. It knows no file and no method.

A run first surveys every variable under the observed labelling (`survey`), then passes the
labellings over them (`scan`), here or on a cluster (`cluster`).
"""
