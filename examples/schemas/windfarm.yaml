# Wind-farm KPIs. Six MySQL tables that share a key become one row for each
# turbine and day.
version: 1
tables:
  kpi:
    key: "{farmid}:{turbineid|pad 2}:{vtime|date yyyyMMdd}"
    fields: {farmid: string, turbineid: int32, vtime: date}
    encoding: text
    families:
      base:
        from: [kpi_gpower, kpi_userate, kpi_consum, kpi_runtime, kpi_stoptime, kpi_repairtime]
        columns:
          fid: {key: farmid}
          tid: {key: turbineid}
          date: {key: vtime}
      gpower:
        from: kpi_gpower
        columns:
          power: {type: float, from: value}
          windspeed: float
          unpower: {type: float, from: unvalue}
          theory: float
          coup: float
      userate:
        from: kpi_userate
        columns:
          num: {type: int32, from: faults}
          power: {type: float, from: lostpower}
          time: {type: float, from: downtime}
      consum:
        from: kpi_consum
        columns:
          used: {type: float, from: value}
      time:
        from: [kpi_runtime, kpi_stoptime, kpi_repairtime]
        columns:
          running: {type: float, from: {kpi_runtime: hours}}
          stopped: {type: float, from: {kpi_stoptime: hours}}
          repair: {type: float, from: {kpi_repairtime: hours}}
    indexes:
      by_day: [vtime, farmid]
