# each step's later rewards, weighed by a matrix that is worked out
episodes, n = size("episodes", 2048), 256
rewards = input("rewards", f32, [episodes, n])
output("y", compute([episodes, n], lambda e, i: reduce_sum([n], lambda j: where(j >= i, exp((j - i) * -0.01), 0) * rewards[e, j])))
