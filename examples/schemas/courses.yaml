# Course selection. The junction table SC is folded into both of its parents, so
# a student's profile is one read, and so is a course's roster.
version: 1
tables:
  Student:
    key: "{S_ID|md5 8}{S_ID}"
    fields: {S_ID: int32}
    encoding: java
    families:
      Info:
        from: Student
        columns:
          Name: {type: string, from: S_Name}
          Sex: {type: string, from: S_Sex}
          Age: {type: int32, from: S_Age}
      Course:
        from: SC
        versions: 3
        qualifier: "{C_ID}"
        fields: {C_ID: int32}
        value: {type: int32, from: Score}
        child_key: [SC_ID]
  Course:
    key: "{C_ID}"
    fields: {C_ID: int32}
    encoding: java
    families:
      Detail:
        from: Course
        columns:
          Name: {type: string, from: C_Name}
          Credit: {type: "decimal(3,1)", from: C_Credit}
      Student:
        from: SC
        versions: 3
        qualifier: "{S_ID}"
        fields: {S_ID: int32}
        value: {type: int32, from: Score}
        child_key: [SC_ID]
        # Enrolments are written here and copied to the student's row.
        mirror: Student.Course
