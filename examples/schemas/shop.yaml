# Accounts and a shop.
version: 1
tables:
  user_info:
    key: "{id|md5 4}{id}"
    fields: {id: int64}
    families:
      basic_info:
        columns:
          name: {type: string, required: true}
          password_hash: bytes
          email: string
          phone: string
      avatar:
        mob: true
        columns: {image: bytes}
    indexes:
      by_name: {fields: [name], unique: true, ignore_case: true}
  products:
    key: "{id|pad 8}"
    families:
      info:
        columns:
          name: string
          price: decimal(10,2)
          description: string
      counters:
        encoding: java
        columns: {stock: int64, sales: int64}
      reviews:
        qualifier: "{user}"
        value: string
    indexes:
      by_name: [name]
      by_price: [price]
  # Order ids rise, so a salt spreads them over four regions.
  orders:
    key: "{id|salt 4}{id|pad 12}"
    families:
      info:
        columns: {user: string, product: int64, quantity: int32, placed: timestamp}
    indexes:
      by_user: [user, placed]
