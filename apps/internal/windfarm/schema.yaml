# One row for each turbine and day. It is the layout that widerow migrate writes
# with examples/schemas/windfarm.yaml.
version: 1
tables:
  "demo:kpi":
    key: "{farmid}:{turbineid|pad 2}:{vtime|date yyyyMMdd}"
    fields: {farmid: string, turbineid: int32, vtime: date}
    families:
      base:
        columns:
          fid: {key: farmid}
          tid: {key: turbineid}
          date: {key: vtime}
      gpower:
        columns: {power: float, windspeed: float, unpower: float, theory: float, coup: float}
      userate:
        columns: {num: int32, power: float, time: float}
      consum:
        columns: {used: float}
      time:
        columns: {running: float, stopped: float, repair: float}
    indexes:
      by_day: [vtime, farmid]
