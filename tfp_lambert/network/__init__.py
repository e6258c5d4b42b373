"""A Keras network behind a distribution's parameters, from raw columns to a calibrated fit.

fitting        the steps in order, and the choice between the network and the linear fit
sampling       a table of any size as a random sample, and as shuffled files
features       raw columns as numbers and codes
likelihood     the link, and what the network's outputs mean
ensemble       the Keras model: several small networks that train as one
training       `model.fit`, with early stopping
calibration    corrections of the outputs, from rows that a network did not train on
baselines      the linear fit and the Gaussian
result         what `regress(network=True)` returns
"""
