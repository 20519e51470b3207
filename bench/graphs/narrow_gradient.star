# the gradient of a narrow layer's weights, over many samples
samples, d = size("samples", 125000), size("d", 64)
output("dw", matmul(input("dy", f32, [samples, d]).T, input("x", f32, [samples, d])))
