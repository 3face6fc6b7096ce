"""Array operations that contain no segmentation rules, each in a numpy form and a loop form.

The compiler replaces a numpy form with the loop form of the same name. `arrays`, `jumps` and
`viterbi_forward` have their loop forms in `arrays_loop`, and `forward_backward` has its own in
`forward_backward_loop`. `graph` defines the input of the two lattice algorithms, in the terms of
`kugiri.kernels.lattice`.
"""
