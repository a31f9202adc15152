"""Four weeks on a ward of twelve nurses."""

import metanneal as ma

rota = ma.use(
    "roster.rota",
    staff=["Ada", "Bo", "Cyd", "Dev", "Eli", "Fay", "Gus", "Hana", "Ivo", "Jo", "Kit", "Lea"],
    days=28,
    shifts={"early": [6, 14], "late": [13.5, 21.5], "night": [21, 6.5]},
)
problem = ma.Problem(
    space=rota,
    cost=ma.use("roster.fairness", weekly_hours=40, part_time={"Kit": 24, "Lea": 24}),
    constraints={
        "cover": ma.use("roster.cover", needed={"early": [3, 3, 3, 3, 3, 2, 2], "late": 2, "night": 2}),
        "rest": ma.use("roster.rest", hours=11),
        "days off": ma.use("roster.days_off", leave={"Ada": [7, 8, 9, 10, 11, 12, 13], "Gus": [4, 5, 6]}),
    },
)

if __name__ == "__main__":
    result = ma.anneal(problem, seed=0)
    print(f"{'':5}", *"MTWTFSS" * 4)
    for person, shifts in result.answer.items():
        print(f"{person:5}", *("." if shift == "off" else shift[0].upper() for shift in shifts))
    print(result)
