# one step of Adam, updating the parameters and both moments in place
n = size("n", 1 << 22)
p, g, m = input("p", f32, [n]), input("g", f32, [n]), input("m", f32, [n])
v = input("v", f32, [n], range=(0, 1))
beta1, beta2, eps = 0.9, 0.999, 1e-8
lr = scalar("lr", f32, 1e-3)

# The caller passes 1 - beta^step for each moment. The defaults are those of step 10.
correction1 = scalar("correction1", f32, 1 - power(beta1, 10))
correction2 = scalar("correction2", f32, 1 - power(beta2, 10))

new_m = beta1 * m + (1 - beta1) * g
new_v = beta2 * v + (1 - beta2) * g * g
output("p", p - lr / correction1 * new_m / (sqrt(new_v * (1 / correction2)) + eps), alias=p)
output("m", new_m, alias=m)
output("v", new_v, alias=v)
