# The choice of instruction set (ISA).

cdef const smlp_isa *active_isa


def list_available_isas():
    names = []
    while smlp_get_available_isa(len(names)):
        names.append(smlp_get_available_isa(len(names)).name.decode())
    return names


def set_isa(name):
    global active_isa
    names = list_available_isas()
    if name not in names:
        raise ValueError(f"SPEEDMLP_ISA is {name!r}, but this CPU supports only {names}.")
    active_isa = smlp_get_available_isa(names.index(name))


def get_isa():
    return active_isa.name.decode()


def is_bfloat16_faster():
    return active_isa.is_bfloat16_faster


cdef inline const smlp_kernels *get_float64_kernels() noexcept nogil:
    return active_isa.kernels[<int>SMLP_FLOAT64]


set_isa(os.environ.get("SPEEDMLP_ISA") or list_available_isas()[0])
