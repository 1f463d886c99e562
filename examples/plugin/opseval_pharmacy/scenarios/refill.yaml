description: Order a refill at a pharmacy.
workflow: refill
