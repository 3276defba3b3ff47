tables:
  school:students:
    key: "{id|salt 2}{id|pad 4}"
    fields: {id: int32}
    families:
      d:
        versions: 3
        columns: {name: string, city: string, age: {type: int32, encoding: java}, login: string, card: int64}
      course: {qualifier: "{course}", fields: {course: int32}, value: int32, mirror: "school:courses.student"}
    indexes:
      by_city: [city, age]
      by_card: {fields: [card], unique: true}
      by_login: {fields: [login], unique: true, ignore_case: true}
  school:courses:
    key: "{course|pad 3}"
    fields: {course: int32}
    families:
      d: {columns: {title: string}}
      student: {qualifier: "{id}", fields: {id: int32}, value: int32}
  school:essays:
    key: "{id|pad 4}"
    fields: {id: int32}
    mirror: school:portfolios
    families:
      d: {columns: {author: {type: string, required: true}, title: string}}
  school:portfolios:
    key: "{author}_{id|pad 4}"
    fields: {id: int32}
    families:
      d: {columns: {title: string}}
  school:alumni:
    key: "{id|pad 4}"
    fields: {id: int32}
    families:
      d: {columns: {name: string, city: string, login: string}}
    indexes:
      by_city: [city]
      by_login: {fields: [login], unique: true}
