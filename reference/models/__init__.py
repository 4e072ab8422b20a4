"""Each network's wiring, written once over `ops`: the reference's tape, or a framework's own layers.

Sizes come from the weights, which are named by layer, as in dense0_weight. Images are (batch, height, width, channels).
"""
